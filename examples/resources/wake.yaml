apiVersion: kubetide.dev/v1
kind: Wake
metadata: { name: late-fix }
spec:
  for: 2h
