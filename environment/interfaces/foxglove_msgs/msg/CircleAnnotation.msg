builtin_interfaces/Time timestamp
Point2 position
float64 diameter
float64 thickness
Color fill_color
Color outline_color
KeyValuePair[] metadata
