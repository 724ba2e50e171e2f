schedules:
  nightly:
    cron: "0 3 * * *"
    timezone: Europe/Berlin
    dlq: ["*-dlq"]
    rate: 100
    max: 25000
    rules:
      - match: pay-dlq
        bypass: true
        error: timed out
      - match:
          - test-*
          - old-dlq
        skip: true
      - match: orders-dlq
        rate: 0.5
        steps:
          - error: Zeitüberschreitung
            since: 2d
          - select: .reason == "invalid"
            discard: true
            log: invalid-orders
  hourly:
    cron: "@hourly"
    dlq: mail-dlq
    deadline: 10m
