# shiwake route -r examples/routing.yaml examples/events.jsonl
rules:
  - name: s3
    pattern: {source: [aws.s3]}
    targets:
      - to: file:out/s3.jsonl
  - name: order-placed
    pattern: {detail-type: [Order Placed]}
    targets:
      - to: file:out/orders.jsonl
      - to: "stdout:"
        input_transformer:
          paths: {source: $.source}
          template: '"an order from <source>"'
