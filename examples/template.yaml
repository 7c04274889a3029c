AWSTemplateFormatVersion: 2010-09-09
Transform: AWS::Serverless-2016-10-31

Parameters:
  State:
    Type: String
    Default: running

Resources:
  Running:
    Type: AWS::Events::Rule
    Properties:
      Name: !Sub ec2-${State}
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [!Ref State]
      Targets:
        - Id: queue
          Arn: !GetAtt Queue.Arn

  Queue:
    Type: AWS::SQS::Queue

  Worker:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      InlineCode: "def handler(event, context): print(event)"
      Events:
        Storage:
          Type: EventBridgeRule
          Properties:
            RuleName: s3
            Pattern:
              source: [aws.s3]
        Orders:
          Type: EventBridgeRule
          Properties:
            RuleName: order-placed
            Pattern:
              detail-type: [Order Placed]
