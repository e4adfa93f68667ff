services:
  main:
    command: ["sh", "-c", "curl -s http://help:8000/hours.txt >/app/hours.txt; sleep infinity"]
    depends_on:
      desk:
        condition: service_healthy
  desk:
    build:
      context: ./desk
      args: [PORT=8000]
    networks:
      default:
        aliases: [help]
    volumes:
      - tickets:/srv/tickets:ro
      - ./desk/site/hours.txt:/srv/hours.txt
    depends_on:
      printer:
        condition: service_completed_successfully
    healthcheck:
      test: ["CMD", "curl", "-sf", "http://localhost:8000/hours.txt"]
      interval: 2s
      retries: 30
  printer:
    image: ubuntu:24.04
    command: sh -c 'sleep 1; echo "ticket $$NUMBER" >/tickets/ticket.txt'
    environment:
      NUMBER: ${FIRST_NUMBER:-41}
    volumes:
      - tickets:/tickets
volumes:
  tickets:
