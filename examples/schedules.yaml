# shiwake serve -r examples/schedules.yaml --memory --clock virtual=2026-03-01
# shiwake clock advance 1mo
schedules:
  - name: payday
    expression: cron(0 9 LW * ? *)
    timezone: Europe/Berlin
    target:
      to: "stdout:"
      input: { job: payroll, for: <aws.scheduler.scheduled-time> }

  - name: stock-check
    group: shop
    expression: cron(0 6 ? * MON *)
    window_minutes: 15
    target:
      to: bus:default
      input: { warehouse: north }
    event: { source: shop, detail_type: Stock Check }

rules:
  - name: stock
    pattern: { source: [shop] }
    targets:
      - { to: "stdout:", input_path: $.detail }

  - name: fortnightly
    schedule: rate(14 days)
    targets:
      - { to: "stdout:", input_path: $.time }
