"""Input and output: discovery, bags, videos, images, streams and message conversion."""
