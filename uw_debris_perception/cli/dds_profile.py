"""`uw-debris dds-profile`."""

from uw_debris_perception.io.dds_transport import build_large_image_profile


def run_dds_profile() -> None:
    """Print a Fast DDS profile that lets a camera driver on this machine send large raw images."""
    print(build_large_image_profile())
