from glob import glob

from setuptools import find_packages, setup

NAME = "uw_debris_perception"
# ultralytics' model classes, which the networks subclass, are not a versioned API.
NETWORKS = ["safetensors>=0.8", "torch>=2.9", "ultralytics-opencv-headless>=8.4.190,<8.5"]

setup(
    name=NAME,
    version="0.1.0",
    description="Underwater litter detection for ROS 2",
    license="AGPL-3.0-only",
    python_requires=">=3.12",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["py.typed", "models/*/*", "io/interfaces/*/msg/*", "*/*.yaml", "*/templates/*", "*/static/**"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", glob("config/*")),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        # `ros2 run` looks in lib. The scripts stay in bin, where colcon and pip both put them on PATH.
        (f"lib/{NAME}", glob("libexec/*")),
    ],
    entry_points={
        "console_scripts": [
            f"uw-debris = {NAME}.cli:main",
            f"uw-debris-node = {NAME}.nodes:main",
        ]
    },
    install_requires=[
        "av>=19",
        "flask>=3.1",
        "gpxpy>=1.6",
        "jinja2>=3.1",
        "lz4>=4.4",
        "matplotlib>=3.10",
        "mcap>=1.7",
        "numpy>=1.26",  # Jazzy's compiled modules need its own NumPy, 1.26.
        # On ARM only ONNX Runtime has int8 kernels for the models, and OpenVINO needs onnx to convert them to float.
        "onnx>=1.24; platform_machine == 'aarch64'",
        "onnxruntime; platform_machine == 'aarch64'",
        "opencv-python-headless>=4.11",  # pip selects OpenCV 5, except beside NumPy 1.26, which it does not accept.
        "openvino>=2026.5",
        "openvino-telemetry>=2026.5",  # Older releases ignore the opt-out.
        "packaging>=24",
        "pillow>=12",
        "pycocotools>=2.0.11",
        "pydantic>=2.14",
        "pymap3d>=3.2",
        "pymavlink>=2.4.50",
        "pyogrio>=0.13",
        "python-dateutil>=2.8",
        "pyyaml>=6",
        "rich>=15",
        "rosbags>=0.11.11",
        "scipy>=1.16",
        "shapely>=2.2",
        "typer>=0.37",
        "zstandard>=0.26",
    ],
    extras_require={
        "gpu": NETWORKS,
        "onnxruntime": ["onnx>=1.24", "onnxruntime"],
        # NNCF calibrates with ONNX Runtime.
        "train": [*NETWORKS, "nncf>=3.5", "onnx>=1.24", "onnxruntime", "psutil"],
        "teacher": ["transformers>=5"],
        "cluster": ["dask[distributed]>=2026"],
        "test": ["pytest"],
        "dev": [
            "dask[distributed]>=2026",
            "hypothesis",
            "import-linter",
            # A minor release of either adds checks, which would fail CI on unchanged code.
            "mypy>=2.5,<2.6",
            "ruff>=0.17,<0.18",
            "playwright",
            "pytest",
            "pytest-xdist",
            "transformers>=5",
            "types-python-dateutil",
            "types-PyYAML",
        ],
    },
)
