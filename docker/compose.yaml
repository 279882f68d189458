# A fleet's central database, MQTT broker and console. There is no default password.
#
# Set DATABASE_PASSWORD, and SERVER_NAME to what robots and browsers call this computer. Set LISTEN to the address of
# its VPN interface: nothing here encrypts, so by default only this computer can connect. Robots therefore
# need ?sslmode=disable in the database's URL, and "tls: false" for the broker. Put into ./fleet:
#   site.yaml, with its references
#   users.yaml, from: gridpatrol add-user fleet/users.yaml NAME
#   mqtt-users, from: mosquitto_passwd -c fleet/mqtt-users NAME
name: gridpatrol

services:
  database:
    image: postgres:16  # a later major version cannot open this one's volume
    restart: unless-stopped
    environment:
      POSTGRES_USER: gridpatrol
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set a password for the database}
    ports: ["${LISTEN:-127.0.0.1}:5432:5432"]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "gridpatrol"]
      interval: 5s

  broker:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports: ["${LISTEN:-127.0.0.1}:1883:1883"]
    configs: [{source: mosquitto, target: /mosquitto/config/mosquitto.conf}]
    # The broker runs as a user of its own, who may not read your file of mode 0600. So it is given a copy.
    command:
      - sh
      - -c
      - install -o mosquitto -g mosquitto -m 600 /fleet/mqtt-users /mosquitto/users && exec mosquitto -c /mosquitto/config/mosquitto.conf
    volumes: ["./fleet/mqtt-users:/fleet/mqtt-users:ro", "broker:/mosquitto/data"]

  console:
    build: {context: .., dockerfile: docker/console.Dockerfile}
    restart: unless-stopped
    depends_on: {database: {condition: service_healthy}}
    environment:
      PGPASSWORD: ${DATABASE_PASSWORD:?set a password for the database}
    command:
      - serve
      - postgresql://gridpatrol@database/gridpatrol?sslmode=disable
      - --site=/fleet/site.yaml
      - --users=/fleet/users.yaml
      - --host=0.0.0.0
      - --allow-host=${SERVER_NAME:?set the name of this computer}
      - --plain-http
    ports: ["${LISTEN:-127.0.0.1}:8000:8000"]
    volumes: ["./fleet:/fleet"]

configs:
  mosquitto:
    content: |
      listener 1883
      password_file /mosquitto/users
      persistence true
      persistence_location /mosquitto/data/

volumes:
  database:
  broker:
