# NETA's Table 100.18, with the gaps between its whole-number bands closed towards the worse grade.
# The table has no absolute limits and no voltage heating: those of dlt664 still apply.
extends: dlt664
current:
  - {grade: critical, when: [over_peer > 15]}                  # repair now
  - {grade: critical, when: [rise > 40]}                       # repair now
  - {grade: serious, when: [rise > 20]}                        # monitor until repaired
  - {grade: general, when: [over_peer > 3]}                    # repair when possible
  - {grade: general, when: [rise > 10]}                        # repair when possible
  - {grade: general, when: [over_peer >= 1], provisional: true}  # investigate
  - {grade: general, when: [rise >= 1], provisional: true}       # investigate
