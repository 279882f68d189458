"""`ros2 launch` for the private ROS, which has the launch system but not the package that holds this verb."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ros2cli.command import CommandExtension


class LaunchCommand(CommandExtension):
    """Run a launch file."""

    def add_arguments(self, parser: ArgumentParser, cli_name: str) -> None:
        parser.add_argument("words", nargs="+", metavar="[PACKAGE] FILE [NAME:=VALUE]")
        parser.add_argument("-s", "--show-args", "--show-arguments", action="store_true", help="list the arguments")
        parser.add_argument("-n", "--noninteractive", action="store_true", help="assume that there is no terminal")

    def main(self, *, parser: ArgumentParser, args: Namespace) -> int | str:
        from ament_index_python import PackageNotFoundError, get_package_share_path
        from launch.actions import IncludeLaunchDescription
        from launch.launch_description_sources import AnyLaunchDescriptionSource

        from launch import LaunchDescription, LaunchService

        first, *rest = args.words
        path = Path(first)
        if not path.is_file():
            name = rest.pop(0) if rest else ""
            try:
                path = next(file for file in get_package_share_path(first).rglob("*") if file.name == name)
            except (PackageNotFoundError, StopIteration, ValueError):
                return f"no launch file '{name}' in a package '{first}'"
        for word in rest:
            if ":=" not in word:
                return f"malformed launch argument '{word}', expected format '<name>:=<value>'"
        source = AnyLaunchDescriptionSource(str(path))
        if args.show_args:
            for argument in source.try_get_launch_description_without_context().get_launch_arguments():
                print(f"{argument.name}\n    {argument.description}")
            return 0
        given = [tuple(word.split(":=", 1)) for word in rest]
        service = LaunchService(argv=rest, noninteractive=args.noninteractive or not sys.stdin.isatty())
        service.include_launch_description(
            LaunchDescription([IncludeLaunchDescription(source, launch_arguments=given)])
        )
        return int(service.run())
