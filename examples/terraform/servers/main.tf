# Servers that exist already. In real use, terraform_data.server would be the cloud's instance resource.

variable "addresses" {
  type = set(string)
}

variable "ssh_user" {
  type = string
}

variable "ssh_port" {
  type    = number
  default = 22
}

variable "release" {
  type    = string
  default = "1.0.0"
}

resource "terraform_data" "server" {
  for_each = var.addresses
  input    = each.key

  connection {
    host  = self.input
    user  = var.ssh_user
    port  = var.ssh_port
    agent = true
  }

  provisioner "remote-exec" {
    inline = ["echo Setting up $(uname -n)"]
  }
}

output "hosts" {
  description = "Keyed by id, so that a replaced server counts as a new host even at the same address."
  value       = { for server in terraform_data.server : server.id => server.output }
}

output "release" {
  value = var.release
}
