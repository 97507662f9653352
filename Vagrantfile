# A disposable Debian 12 machine in which every test runs, the destructive ones too:
#
#   vagrant up
#   vagrant ssh -c 'sudo /vagrant/scripts/test'
Vagrant.configure("2") do |config|
  config.vm.box = "debian/bookworm64"
  config.vm.hostname = "agentwatch"

  # A copy, not a mount, so that a test that gets out of hand cannot reach the
  # host's files. "vagrant rsync" brings it up to date.
  config.vm.synced_folder ".", "/vagrant", type: "rsync", rsync__exclude: [".git/", "dist/"]

  %w[libvirt virtualbox].each do |name|
    config.vm.provider name do |machine|
      machine.cpus = 2
      machine.memory = 4096
    end
  end

  config.vm.provision "shell", inline: "touch /etc/agentwatch-disposable && /vagrant/scripts/setup"
end
