# The thermal paper's table, which follows DL/T 664. docs/rules.md explains the format and each figure's source.
format: 1

# ts and tc, in °C, are where a part becomes serious and critical whatever its peers read.
# body_low and body_high, in K, are the differences between like bodies that count as voltage heating.
parts:
  circuit_breaker:       {heating: current, ts: 55, tc: 80}
  capacitor:             {heating: current, ts: 55, tc: 80}
  disconnector:          {heating: current, ts: 90, tc: 130}
  connector:             {heating: current, ts: 80, tc: 110}
  conductor:             {heating: current, ts: 80, tc: 110}
  unidentified:          {heating: current, ts: 80, tc: 110}
  bushing:               {heating: voltage, ts: 55, tc: 80, body_low: 2, body_high: 3}
  current_transformer:   {heating: voltage, ts: 55, tc: 80, body_low: 2, body_high: 3}
  potential_transformer: {heating: voltage, ts: 55, tc: 80, body_low: 2, body_high: 3}
  coupling_capacitor:    {heating: voltage, ts: 55, tc: 80, body_low: 2, body_high: 3}
  surge_arrester:        {heating: voltage, ts: 55, tc: 80, body_low: 0.5, body_high: 1}
  insulator:             {heating: comprehensive, ts: 55, tc: 80, body_low: 2, body_high: 3}
  transformer:           {heating: comprehensive, ts: 85, tc: 105, body_low: 2, body_high: 3}
  generator:             {heating: comprehensive, ts: 85, tc: 105, body_low: 2, body_high: 3}

# Below this rise over T0, in K, delta is mostly noise.
small_rise: 15

# Of the rules whose conditions all hold, the worst decides. rise is T1 - T0, and over_peer is T1 - T2.
limits:
  - {grade: critical, when: [t1 > tc]}
  - {grade: serious, when: [t1 >= ts]}
current:
  - {grade: critical, when: [delta >= 95, rise >= small_rise]}
  - {grade: serious, when: [delta >= 80, rise >= small_rise]}
  - {grade: general, when: [delta >= 35, rise >= small_rise]}
  - {grade: general, when: [delta >= 35, over_peer >= 5], provisional: true}
voltage:
  - {grade: serious, when: [over_peer >= body_high]}
  - {grade: general, when: [over_peer >= body_low], provisional: true}
without_peer:
  - {grade: general, when: [rise >= 20], provisional: true}

# Outside these a finding carries a note. Load is in % of rated, wind in m/s and humidity in %.
conditions: {min_load: 30, max_wind: 5, max_humidity: 85, load_exponent: 1.8}

# Hours to repair in. null means the next planned maintenance.
deadlines: {critical: 24, serious: 168, general: null}

advice:
  current:
    critical: Take the load off now, then open, clean and retighten or replace the hot joint.
    serious: Plan an outage to clean and retighten the hot joint, and watch it under load until then.
    general: Service the joint at the next planned maintenance, and follow its trend.
  voltage:
    critical: Take the unit out of service now and keep people clear, as it may fail violently.
    serious: Test the unit's insulation, and replace it if the test agrees.
    general: Compare the unit with its sister phases again, at night or under cloud.
  comprehensive:
    critical: Take the unit out of service now, and find the source of the heat.
    serious: Check the unit's contacts, cooling and insulation at an early outage.
    general: Examine the unit at the next planned maintenance, and follow its trend.
