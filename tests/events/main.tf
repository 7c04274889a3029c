resource "aws_cloudwatch_event_bus" "shop" {
  name        = "shop"
  description = "Orders"
  tags        = { team = "sales" }
  log_config {
    include_detail = "FULL"
    level          = "INFO"
  }
}

resource "aws_cloudwatch_event_permission" "partner" {
  event_bus_name = aws_cloudwatch_event_bus.shop.name
  principal      = "*"
  statement_id   = "organisation"
  condition {
    key   = "aws:PrincipalOrgID"
    type  = "StringEquals"
    value = "o-1234567890"
  }
}

resource "aws_cloudwatch_event_rule" "big" {
  name           = "big"
  event_bus_name = aws_cloudwatch_event_bus.shop.name
  event_pattern  = jsonencode({ detail = { total = [{ numeric = [">", 100] }] } })
  role_arn       = "arn:aws:iam::000000000000:role/events"
  tags           = { size = "big" }
}

resource "aws_cloudwatch_event_target" "queue" {
  event_bus_name = aws_cloudwatch_event_bus.shop.name
  rule           = aws_cloudwatch_event_rule.big.name
  target_id      = "queue"
  arn            = "arn:aws:sqs:us-east-1:000000000000:orders.fifo"
  sqs_target {
    message_group_id = "orders"
  }
  input_transformer {
    input_paths    = { total = "$.detail.total" }
    input_template = "{\"sum\":<total>}"
  }
  retry_policy {
    maximum_retry_attempts       = 3
    maximum_event_age_in_seconds = 600
  }
  dead_letter_config {
    arn = "arn:aws:sqs:us-east-1:000000000000:failed"
  }
}

resource "aws_cloudwatch_event_connection" "hook" {
  name               = "hook"
  authorization_type = "API_KEY"
  auth_parameters {
    api_key {
      key   = "X-Key"
      value = "hunter2"
    }
    invocation_http_parameters {
      header {
        key             = "X-Tenant"
        value           = "acme"
        is_value_secret = true
      }
    }
  }
}

resource "aws_cloudwatch_event_api_destination" "hook" {
  name                = "hook"
  connection_arn      = aws_cloudwatch_event_connection.hook.arn
  invocation_endpoint = "http://127.0.0.1:1/totals/*"
  http_method         = "POST"
}

resource "aws_cloudwatch_event_target" "hook" {
  event_bus_name = aws_cloudwatch_event_bus.shop.name
  rule           = aws_cloudwatch_event_rule.big.name
  target_id      = "hook"
  arn            = aws_cloudwatch_event_api_destination.hook.arn
  role_arn       = "arn:aws:iam::000000000000:role/events"
  http_target {
    path_parameter_values = ["$.detail.total"]
  }
}

resource "aws_cloudwatch_event_archive" "orders" {
  name             = "orders"
  event_source_arn = aws_cloudwatch_event_bus.shop.arn
  event_pattern    = jsonencode({ source = ["shop"] })
  retention_days   = 7
}
