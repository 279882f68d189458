# One frame with the results so far. Each stage of the chain adds its own and passes the message on.

std_msgs/Header header    # the camera image's
uint64 number             # live, the camera's count of its images; 0 where the middleware gives none
string source             # file name, or topic and count
string kind               # thermal or visible
string status             # ok, unmeasured or unreadable
string reason             # why the status is not ok
sensor_msgs/Image image   # 32FC1 in degrees Celsius for a thermal frame that is ok; otherwise a picture
float64 ceiling           # the temperature at which the camera clips
bool painted              # the temperatures were read off false colours
float64 taken             # seconds since 1970, where a recording tells, and on recent_findings; otherwise 0
float64[<=1] air          # the air temperature that was entered in the camera, where its file tells
uint32[] dead_pixels      # indices into the flattened image of the pixels that are left out of every reading

HotSpot[] hot_spots
vision_msgs/Detection2D[] detections
bool provisional_model    # the detector learned from rendered defects
Finding[] findings
uint8 oil_level           # 1, 2 or 3; 0 for none

AtPoint at                # where the frame was credited to an inspection point
float64 alignment         # confidence of the match with its reference; NaN without one
string off_point          # why the match was refused, which makes the frame unmeasured for the point
Measurement[] measurements
