# What a taught part read, healthy or not. A number that is not known is NaN, and such a text is empty.

string kind      # thermal or oil
string asset
string phase
string part
string quantity  # temperature or stain_area
float64 value
string unit
string grade
float64[4] box   # x0, y0, x1, y1 in the image's pixels
float64 air      # T0
float64 peer     # T2
float64 limit    # Ts
bool clipped
