# Follows a log, and puts its errors on a bus.
#
#   shiwake serve -r examples/pipe/errors.yaml &
#   echo '{"level":"error","service":"billing","message":"card declined"}' >> app.log
#   cat out/billing.jsonl
pipes:
  - name: errors
    from: file:app.log
    filters:
      - level: [error, fatal]
    target:
      to: bus:default
      template: '{"text": "<$.service>: <$.message>"}'
      event: {source: $.service, detail_type: Error Logged}

rules:
  - name: billing
    pattern: {source: [billing]}
    targets:
      - {to: "file:out/billing.jsonl", input_path: $.detail}
