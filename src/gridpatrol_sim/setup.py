from setuptools import find_packages, setup

NAME = "gridpatrol_sim"

setup(
    name=NAME,
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": ["simulated_robot = gridpatrol_sim.main:simulated_robot"],
        "gridpatrol.commands": ["render-oil = gridpatrol_sim.cli.render_oil"],
    },
)
