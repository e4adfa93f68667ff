---
groups:
  - name: shop
    rules:
      - record: service:request_rate
        expr: sum by (node, service) (rate(shop_requests_total[8s]))
      - record: service:error_ratio
        expr: sum by (node, service) (rate(shop_requests_total{outcome="error"}[8s])) / (service:request_rate > 0)
      - record: service:latency_seconds
        expr: sum by (node, service) (rate(shop_request_seconds_sum[8s]) / (rate(shop_request_seconds_count[8s]) > 0))
      - record: shop:order_cents
        expr: sum by (node, service) (rate(shop_order_cents_sum[8s]) / (rate(shop_order_cents_count[8s]) > 0))
      - alert: HighErrorRate
        expr: service:error_ratio > 0.1
        labels: { severity: page }
        annotations: { summary: Over a tenth of its requests fail }
      - alert: SlowRequests
        expr: service:latency_seconds > 0.5
        labels: { severity: page }
        annotations: { summary: Its requests take over half a second on average }
      - alert: OrdersWaiting
        expr: sum by (node, service) (redis_key_size) > 6
        labels: { severity: page }
        annotations: { summary: Orders are piling up in the queue }
      - alert: UnusualOrderValue
        expr: shop:order_cents < 1000 or shop:order_cents > 1500
        labels: { severity: page }
        annotations: { summary: The average order is far from its usual value }
      - alert: BackupOverdue
        expr: time() - backup_last_success_seconds > 86400
        labels: { severity: ticket }
        annotations: { summary: No backup of the reports has succeeded for a day }
      - alert: ManyUnknownPages
        expr: sum by (node, service) (rate(shop_requests_total{outcome="refused"}[8s])) > 0.3
        labels: { severity: ticket }
        annotations: { summary: Clients ask for pages that do not exist }
