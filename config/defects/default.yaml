# What the classes of a colour model mean. docs/rules.md explains the format.
format: 1

oil:
  surfaces: [tank, heat_sink, valve, stone, column, ground]
  # Two boxes are one stain when they share this much of the smaller one.
  same_stain: 0.25
  # The first level whose counts are both reached applies to all the leaks in view.
  levels:
    - {level: 1, surfaces: 2, leaks: 2, grade: critical, hours: 1, advice: "Send a crew now, to find the source and check the oil level."}
    - {level: 2, surfaces: 1, leaks: 2, grade: serious, hours: 6, advice: "Find and seal the leaks, and check the oil level."}
    - {level: 3, surfaces: 1, leaks: 1, grade: general, hours: 12, advice: "Find and seal the leak, and clean the stain away."}

defects:
  broken: {kind: insulator, grade: serious, hours: 168, advice: "Replace the broken insulator, and test the others of its string."}
  pollution-flashover: {kind: insulator, grade: general, advice: "Wash the insulator, and replace it if its glaze is burnt."}

# Classes that name sound equipment. A class that this file does not know is reported with the grade `unknown`.
sound: [insulator]
