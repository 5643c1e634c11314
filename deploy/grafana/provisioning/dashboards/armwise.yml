apiVersion: 1
providers:
  - name: armwise
    type: file
    options:
      path: /etc/grafana/dashboards
