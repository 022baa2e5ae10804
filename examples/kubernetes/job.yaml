# Runs one task over many repositories, one pod each.
#
#   kubectl create secret generic hx --from-literal=OPENROUTER_API_KEY=...
#   kubectl create configmap hx-task --from-file=run.sh --from-file=repositories.txt
#   kubectl apply -f job.yaml
#   kubectl logs -l job-name=hx-task --tail=1
#
# repositories.txt has one git URL a line; set completions to their number.
apiVersion: batch/v1
kind: Job
metadata:
  name: hx-task
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimitPerIndex: 1
  podFailurePolicy:
    rules:
      # Wrong settings and spent limits would only cost the same again.
      - action: FailIndex
        onExitCodes: {containerName: hx, operator: In, values: [2, 3]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
        - name: hx
          # Your own image, with hx, git, jq and the repositories' toolchains.
          image: registry.example.com/hx:0.3.0
          command: [sh, /task/run.sh]
          env:
            - {name: TASK, value: "Replace the uses of io/ioutil, and run the tests."}
            - {name: MAX_COST, value: "1.00"}
            - {name: REPOSITORIES, value: /task/repositories.txt}
            - {name: HOME, value: /home/hx}
          envFrom:
            - secretRef: {name: hx}
          volumeMounts:
            - {name: task, mountPath: /task, readOnly: true}
            - {name: home, mountPath: /home/hx}
      volumes:
        - {name: task, configMap: {name: hx-task}}
        - {name: home, emptyDir: {}}
