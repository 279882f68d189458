# One defect, or one part that could not be judged. A number that is not known is NaN, and such a text is empty.

string kind       # thermal, oil, insulator, defect, sensor, trend or robot
string label      # the type of part, or the surface that oil lies on
string asset
string phase
string part       # which of the asset's parts
string grade      # general, serious, critical or unknown
bool provisional  # the evidence is weak: check before planning a repair
float64[4] box    # x0, y0, x1, y1 of the part, in the image's pixels
int32[] peak      # x, y of the pixel that was read, if any

string heating    # current, voltage or comprehensive
float64 t1        # degrees Celsius: the part
float64 t2        # the same place on its peers
float64 t0        # the air, or an unloaded body
float64 delta     # (t1 - t2) / (t1 - t0), in percent
bool at_least     # the truth may be hotter than t1
bool t0_estimated
float64 t1_full_load  # an estimate
string conditions     # the load and the weather, as far as they are known

string rule       # the rule set
string reason     # the rule that fired, with its figures
string[] notes
float64 deadline_hours
string advice

string details    # a JSON object of whatever else this kind of finding holds, as in results.jsonl; may be empty
