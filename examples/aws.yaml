# The rules of rules.jsonl, with targets on AWS:
#
#   AWS_REGION=us-east-1 AWS_ACCOUNT=123456789012 \
#     shiwake route -r examples/aws.yaml examples/events.jsonl
#
# Add --dry-run to see what each target would get, with no call to AWS.
rules:
  - name: ec2-running
    pattern:
      source: [aws.ec2]
      detail-type: [EC2 Instance State-change Notification]
      detail: {state: [running]}
    targets:
      - to: arn:aws:lambda:${AWS_REGION}:${AWS_ACCOUNT}:function:tag-instance
      - to: arn:aws:sns:${AWS_REGION}:${AWS_ACCOUNT}:operations
        input_transformer:
          paths: {instance: $.detail.instance-id}
          template: '"Instance <instance> is running"'

  - name: s3
    pattern:
      source: [aws.s3]
    targets:
      - to: arn:aws:sqs:${AWS_REGION}:${AWS_ACCOUNT}:uploads

  - name: order-placed
    pattern:
      detail-type: [Order Placed]
    targets:
      - to: arn:aws:states:${AWS_REGION}:${AWS_ACCOUNT}:stateMachine:fulfil-order
        input_path: $.detail
