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
            "reporting/templates/*",
            "storage/migrations/*.py",
            "storage/migrations/*/*.py",
            "data/config/*.*",
            "data/config/*/*",
            "data/models/*",
        ]
    },
    entry_points={"console_scripts": ["gridpatrol = gridpatrol.cli.main:main"]},
)
