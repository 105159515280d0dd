apiVersion: v1
kind: Service
metadata:
  name: prequent
spec:
  type: ClusterIP
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8051, targetPort: http}
---
# Each pod's own address, ready or not, for the other replicas and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: prequent-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8051, targetPort: http}
