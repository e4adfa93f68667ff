import os
import pwd

from ansible.module_utils.basic import AnsibleModule

AnsibleModule({}).exit_json(name=pwd.getpwuid(os.getuid()).pw_name, has_proxy="https_proxy" in os.environ)
