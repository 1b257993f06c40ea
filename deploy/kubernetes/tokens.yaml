# The token file. No daemon starts until it has a token. It is a manifest of its own so that
# applying gpuserve.yaml again leaves your tokens alone.
apiVersion: v1
kind: Secret
metadata:
  name: gpuserve-tokens
  namespace: gpuserve
stringData:
  tokens: |
    # sha256:HEX NAMESPACE [quota=SIZE] [kernels] [readonly] [run=PROGRAMS]
