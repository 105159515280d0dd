# The pods keep no state. A StatefulSet gives each a name, which one certificate can cover.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: prequent
spec:
  replicas: 3
  serviceName: prequent-pods
  podManagementPolicy: Parallel
  minReadySeconds: 30
  template:
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add variables whose names begin as Prequent's settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: prequent
      containers:
        - name: prequent
          image: prequent
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8051}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: PREQUENT_ADVERTISE
              value: $(POD_NAME).prequent-pods.prequent.svc:50051
            # With no limit on the processor, workers would follow the node's cores, past the memory.
            - {name: LOKY_MAX_CPU_COUNT, value: "4"}
            - {name: PREQUENT_HTTP_HOST, value: prequent.prequent.svc}
            - {name: PREQUENT_TLS_CERT, value: /tls/tls.crt}
            - {name: PREQUENT_TLS_KEY, value: /tls/tls.key}
            - {name: PREQUENT_TLS_CA, value: /tls/ca.crt}
            - name: PREQUENT_DB
              valueFrom:
                secretKeyRef: {name: prequent, key: db}
            - name: PREQUENT_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: prequent, key: admin-token}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # Under PREQUENT_TLS_CLIENT_CA these probes fail: see docs/access.md. The image has no curl.
          # Not /readyz: a restart does not bring a database back.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          lifecycle:
            # The Service stops sending calls here before the server stops taking them.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: "1", memory: 2Gi, ephemeral-storage: 1Gi}
            # No limit on the processor: a throttled replica can miss its lease.
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        # The kernels, and uploads on their way in.
        - name: tmp
          emptyDir: {sizeLimit: 8Gi}
        - name: tls
          secret: {secretName: prequent-tls, defaultMode: 0440}
