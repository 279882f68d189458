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
    package_data={
        NAME: [
            "py.typed",
            "records/report/templates/*",
            "records/migrations/*.py",
            "records/migrations/*/*.py",
            "data/config/*.yaml",
            "data/config/*/*",
            "data/models/*",
        ]
    },
    install_requires=[
        "alembic>=1.13",
        "apprise>=1.8",
        "charset-normalizer>=3",
        "flyr>=5.1,<6",
        "jinja2>=3.1",
        "numpy>=1.26",
        "onnxruntime>=1.18",
        "opencv-python-headless>=4.7",
        "paho-mqtt>=2",
        "pg8000>=1.31",
        "pillow",
        "pydantic>=2.7",
        "python-calamine>=0.12",
        "python-dateutil",
        "pyyaml",
        "requests",
        "rich",
        "rosbags>=0.11",
        "ruamel.yaml>=0.18",
        "sqlalchemy>=2.0.42",
        "tifffile",
        "tqdm",
        "tzdata",
    ],
    entry_points={"console_scripts": ["gridpatrol = gridpatrol.cli.main:main"]},
)
