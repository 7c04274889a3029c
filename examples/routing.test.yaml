# shiwake test examples/routing.test.yaml
rules: routing.yaml
cases:
  - name: an upload is archived
    event: {source: aws.s3, detail-type: Object Created}
    matches: [s3]
    misses: [order-placed]
  - name: an order is announced
    event: {source: shop.orders, detail-type: Order Placed}
    only: true
    payloads:
      - rule: order-placed
        target: "stdout:"
        json: an order from shop.orders
