from setuptools import find_packages, setup

NAME = "gridpatrol_nodes"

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
        "console_scripts": [
            f"{node} = gridpatrol_nodes.main:{node}"
            for node in (
                "camera_driver",
                "thermal_segmenter",
                "detector",
                "diagnosis_rules",
                "alert_publisher",
                "patrol_scheduler",
            )
        ],
        "gridpatrol.checks": [f"ros = {NAME}.commands.doctor:checks"],
        "gridpatrol.live": [f"ros = {NAME}.commands.teach:capture"],
    },
)
