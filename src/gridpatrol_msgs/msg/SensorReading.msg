# One reading of an online monitor, to be checked against the imported limits.

std_msgs/Header header  # when it was read; zero means now
string asset
string quantity         # such as oil_temperature
float64 value
string unit
