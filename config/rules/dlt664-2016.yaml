# As dlt664, but delta makes a part critical only once it is also above ts.
extends: dlt664
current:
  - {grade: critical, when: [delta >= 95, t1 > ts]}
  - {grade: serious, when: [delta >= 80, rise >= small_rise]}
  - {grade: general, when: [delta >= 35, rise >= small_rise]}
  - {grade: general, when: [delta >= 35, over_peer >= 5], provisional: true}
