# Two servers, with their store in a PostgreSQL that you have. docs/deploying.md has the steps for the first start.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: seqmark
spec:
  serviceName: seqmark
  replicas: 2
  # A store that has gone back waits for every server's witness, and none is ready until then.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: seqmark }
  template:
    metadata:
      labels: { app: seqmark }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: seqmark
          image: seqmark
          imagePullPolicy: IfNotPresent
          env:
            - { name: SEQMARK_STORE_FILE, value: /run/secrets/seqmark/store }
            - { name: SEQMARK_ADMIN_TOKEN_FILE, value: /run/secrets/seqmark/admin-token }
            - { name: SEQMARK_TLS_CERT, value: /run/secrets/tls/tls.crt }
            - { name: SEQMARK_TLS_KEY, value: /run/secrets/tls/tls.key }
            - { name: SEQMARK_LOG_FORMAT, value: json }
          ports:
            - { name: https, containerPort: 8282 }
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: witness, mountPath: /var/lib/seqmark-witness }
            - { name: home, mountPath: /var/lib/seqmark }
            - { name: secrets, mountPath: /run/secrets/seqmark, readOnly: true }
            - { name: tls, mountPath: /run/secrets/tls, readOnly: true }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: secrets, secret: { secretName: seqmark } }
        - { name: tls, secret: { secretName: seqmark-tls } }
  volumeClaimTemplates:
    - metadata:
        name: witness
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: seqmark
spec:
  selector: { app: seqmark }
  ports:
    - { name: https, port: 8282, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: seqmark
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: seqmark }
