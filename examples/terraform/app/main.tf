# A small stack that needs no provider and no cloud account. Each terraform_data stands for something real.

variable "env_name" {
  description = "Set by the resource."
  type        = string
}

variable "release" {
  type    = string
  default = "1.0.0"
}

variable "servers" {
  type    = number
  default = 2
}

resource "terraform_data" "database" {
  input = "db.${var.env_name}.example.com"
}

resource "terraform_data" "web" {
  count            = var.servers
  input            = "web-${count.index}.${var.env_name}.example.com"
  triggers_replace = var.release
}

output "database" {
  value = terraform_data.database.output
}

output "web_hosts" {
  value = terraform_data.web[*].output
}
