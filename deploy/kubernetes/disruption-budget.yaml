apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: prequent
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: prequent
