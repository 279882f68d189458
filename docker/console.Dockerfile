# The console alone, without ROS.
FROM python:3.14-slim

COPY . /tmp/source
RUN pip install --no-cache-dir "/tmp/source[console]" && rm -r /tmp/source && useradd --uid 1000 console
USER console
ENTRYPOINT ["gridpatrol"]
