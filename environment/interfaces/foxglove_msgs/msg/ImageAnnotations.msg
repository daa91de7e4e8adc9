builtin_interfaces/Time timestamp
CircleAnnotation[] circles
PointsAnnotation[] points
TextAnnotation[] texts
KeyValuePair[] metadata
