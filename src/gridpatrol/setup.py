from setuptools import find_packages, setup

NAME = "gridpatrol"

setup(
    name=NAME,
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    package_data={NAME: ["py.typed", "data/config/*.yaml", "data/config/*/*", "data/models/*"]},
    install_requires=[
        "flyr>=5.1,<6",
        "numpy>=1.26",
        "onnxruntime>=1.18",
        "opencv-python-headless>=4.7",
        "pillow",
        "pydantic>=2.7",
        "pyyaml",
        "rich",
        "rosbags>=0.11",
        "tifffile",
        "tqdm",
    ],
    entry_points={"console_scripts": ["gridpatrol = gridpatrol.cli.main:main"]},
)
