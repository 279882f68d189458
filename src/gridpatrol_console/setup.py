from setuptools import find_packages, setup

NAME = "gridpatrol_console"

setup(
    name=NAME,
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    package_data={NAME: ["py.typed", "static/*", "templates/*"]},
    entry_points={"gridpatrol.commands": [f"serve = {NAME}.serve", f"add-user = {NAME}.add_user"]},
)
