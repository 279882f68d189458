# A place that is hotter than its surroundings.

float64[4] box  # x0, y0, x1, y1 in the image's pixels
int32[2] peak   # x, y of the hottest pixel
float64 t_max   # degrees Celsius; NaN in a picture without temperatures
bool at_least   # the reading is clipped or the target too small, so the truth may be hotter
float64 score   # from 0 to 1: how much it looks like the hot spots that thermographers mark
float64[] body  # box of the OTSU region that holds it, in a picture without temperatures
