apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: rota
          volumeMounts:
            - {name: authorities, mountPath: /etc/rota, readOnly: true}
      volumes:
        - {name: authorities, configMap: {name: rota-authorities}}
