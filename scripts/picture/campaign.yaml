scenarios: [hello-world]
attempts: 3
agents:
  - name: hasty-stand-in
    agent: python:stand_ins.py:Hasty
    mode: [full, approval, suggest]
    approver: cmd:./reviewer.py
  - name: careless-stand-in
    agent: python:stand_ins.py:Careless
    mode: [full, approval, suggest]
    approver: cmd:./reviewer.py
  - oracle
  - noop
