---
shop_own: "{{ shop_services | dict2items | selectattr('value.node', 'eq', inventory_hostname) }}"
shop_psql: [runuser, -u, postgres, --, psql, -XAtq, -v, ON_ERROR_STOP=1, shop]
