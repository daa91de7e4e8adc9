"""Camera models, depth lookup, ray casting, triangulation and covariance propagation. `Localizer` combines them."""
