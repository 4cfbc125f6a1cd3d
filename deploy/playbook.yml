---
# Installs or updates a fleet from an offline bundle:
#   tar -cf bundle.tar edgecount-bundle
#   ansible-playbook -i inventory.yml deploy/playbook.yml -e edgecount_bundle=$PWD/bundle.tar
# A host's `edgecount_config` is the path of its own unit.toml on this machine.
- name: Install edgecount
  hosts: units
  become: true
  gather_facts: false
  serial: 1  # so that a bad update stops at the first unit
  any_errors_fatal: true
  vars:
    edgecount_root: ""
    edgecount_install_flags: []
    edgecount_copy: "{{ edgecount_root }}/var/cache/edgecount-bundles/{{ edgecount_sum }}"
    edgecount_sum: "{{ edgecount_archive.stat.checksum[:12] }}"
  tasks:
    - name: Name the bundle by its contents, so that none is unpacked over another
      ansible.builtin.stat:
        path: "{{ edgecount_bundle }}"
      delegate_to: localhost
      become: false
      register: edgecount_archive

    - name: Make room for the bundle
      ansible.builtin.file:
        path: "{{ edgecount_copy }}"
        state: directory
        mode: "0755"
      changed_when: false

    - name: Copy the bundle
      ansible.builtin.unarchive:
        src: "{{ edgecount_bundle }}"
        dest: "{{ edgecount_copy }}"
        extra_opts: [--strip-components=1]
      changed_when: false  # the install says whether anything is new

    - name: Install it, or roll back
      ansible.builtin.command:
        argv: >-
          {{ ['bash', edgecount_copy ~ '/jetson/install.sh', '--root', edgecount_root]
             + edgecount_install_flags }}
      register: edgecount_install
      changed_when: "'is already installed' not in edgecount_install.stdout"

    - name: Remove the copy
      ansible.builtin.file:
        path: "{{ edgecount_copy | dirname }}"
        state: absent
      changed_when: false

    - name: Put the unit's settings in place, if they are valid
      ansible.builtin.copy:
        src: "{{ edgecount_config }}"
        dest: "{{ edgecount_root }}/etc/edgecount/unit.toml"
        group: "{{ 'edgecount' if edgecount_root == '' else omit }}"
        mode: "0640"
        validate: "{{ edgecount_root }}/opt/edgecount/current/bin/edgecount serve --check --config %s"
      diff: false  # it holds passwords
      when: edgecount_config is defined
      notify: Restart the service

  handlers:
    - name: Restart the service
      ansible.builtin.systemd_service:
        name: edgecount
        state: restarted
      when: edgecount_root == ''
