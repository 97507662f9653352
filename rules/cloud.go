package rules

var (
	cloudDelete = define(Rule{
		ID: "cloud.delete", Level: Dangerous,
		Reason: "destroys something in a cloud, a cluster or a hosted service",
		Safer:  "show the plan or the list first, and leave the deletion to the user",
		commands: []string{
			"kubectl|oc delete|drain", "kubectl|oc replace --force", "kubectl|oc scale --replicas=0", "helm uninstall|delete|del|un",
			"terraform|tofu|terragrunt destroy|force-unlock|taint", "terraform|tofu|terragrunt apply -destroy", "terragrunt run-all destroy",
			"terraform|tofu state|workspace rm|delete|push", "pulumi|cdk|cdktf|helmfile destroy|down", "pulumi stack rm",
			"serverless|sls|sst remove", "sam|eksctl|kops delete",
			"aws * delete-*|terminate-*|remove-*|deregister-*|purge-*|batch-delete-*|schedule-key-deletion|stop-*|revoke-*|detach-*",
			"aws s3 rm|rb", "aws s3 sync --delete", "gsutil rm|rb", "gsutil rsync -d", "bq rm", "s3cmd del|rm|rb", "mc rm|rb",
			"gcloud|az|doctl|hcloud|linode-cli|oci|openstack|argocd|flux|wrangler ... delete|delete-batch|destroy|purge|terminate",
			"gcloud storage rm", "gcloud compute instances stop|reset", "az vm stop|deallocate", "rclone purge|delete|deletefile|sync",
			"heroku *:destroy|destroy|pg:reset", "fly|flyctl ... destroy", "vercel remove|rm", "netlify sites:delete", "railway down|delete",
			"firebase *:delete|*:remove|hosting:disable", "supabase projects delete", "vault ... delete|destroy",
			"gh|glab repo|secret|variable|issue|gist delete|archive", "gh api -X=DELETE|--method=DELETE",
			"nomad ... stop|purge", "kamal remove", "turso|pscale|neonctl ... destroy|delete", "stripe ... delete|cancel --live",
		},
		Match:   []string{"kubectl -n prod delete pod web", "aws --profile p ec2 terminate-instances --instance-ids i-1", "az group delete -n rg", "gh repo delete a/b"},
		NoMatch: []string{"kubectl delete pod web --dry-run=client", "terraform plan -destroy", "aws ec2 describe-instances", "kubectl auth can-i delete pods"},
	})
	_ = define(Rule{
		ID: "cloud.change", Level: Warning,
		Reason: "changes live infrastructure, or deploys to it",
		Safer:  "show the plan or the diff first",
		commands: []string{
			"terraform|tofu|terragrunt apply", "terragrunt run-all apply", "pulumi up|update", "cdk|cdktf|sam|serverless|sls|sst|fly|flyctl|firebase|wrangler deploy",
			"kubectl|oc apply|replace|patch|scale|edit|cordon|taint|set", "kubectl|oc rollout restart|undo", "helm install|upgrade|rollback",
			"vercel|netlify --prod", "railway up", "gcloud ... deploy|add-iam-policy-binding|set-iam-policy",
			"aws iam create-*|attach-*|put-*|update-*|add-*", "aws * run-instances|deploy|update-stack|create-stack|update-function-code|authorize-*|put-bucket-*",
			"az role assignment create", "gh repo edit --visibility", "gh pr merge --admin", "gh secret set",
			"aws * modify-*|change-*|update-*|reboot-*|restore-*|set-*|disable-* !update-kubeconfig", "aws s3 --acl=public-*", "gh workflow run *deploy*|*release*",
			"gcloud|az ... create|patch|update|resize|restart !config|configurations|components|extension",
			"ansible-playbook !-C|--check|--syntax-check|--list-tasks|--list-hosts|--list-tags", "ansible -a|--args !-C|--check",
			"cap|kamal|dep ... deploy|redeploy|rollback", "nomad ... run", "stripe ... create|update|post --live",
			"npm|pnpm|yarn|bun|make|just ... deploy-prod*|deploy:prod* !-n",
			"kubectl|oc create clusterrolebinding|rolebinding", "aws lambda invoke", "fly|flyctl secrets|scale set|unset|import|count",
			"heroku run|config:set|config:unset|ps:scale", "supabase db push !--local", "wrangler d1 execute|migrations --remote !list",
		},
		Match:   []string{"terraform apply -auto-approve", "kubectl apply -f k8s/", "vercel --prod"},
		NoMatch: []string{"kubectl diff -f k8s/", "helm template .", "kubectl rollout status deploy/web", "gh pr create --fill"},
	})
)

func init() {
	describe("kubectl oc", program{
		valued: "-n -o -l -c -s --namespace --context --kubeconfig --cluster --output --selector --container --replicas --server",
		effect: func(c *call) {
			if c.printsSetupFor("completion"); c.operand(0) == "exec" && c.dashes >= 0 {
				c.runInside(containerHarm, c.after(c.dashes))
			}
		},
	})
	describe("helm", program{valued: "-n --namespace --kube-context --kubeconfig"})
	describe("minikube", program{valued: "-p", effect: func(c *call) { c.printsSetupFor("docker-env") }})
	describe("terraform tofu terragrunt", program{oneDash: true})
	describe("aws", program{valued: "--profile --region --endpoint-url --output --query --exclude --include --acl", effect: copiesToBucket(2)})
	describe("gcloud", program{valued: "--project --zone --region --format --filter", effect: copiesToBucket(2)})
	describe("gsutil s3cmd", program{effect: copiesToBucket(1)})
	describe("gh", program{valued: "-X -R -b -t -d -q -F --method --repo --body --body-file --title --desc --jq", effect: func(c *call) {
		if c.operand(0) == "gist" && c.operand(1) == "create" {
			c.send(c.input(c.after(2)))
		}
		if c.operand(0) == "release" && listed("create upload", c.operand(1)) {
			c.send(c.read(c.after(3)...))
		}
		if listed("issue pr", c.operand(0)) {
			c.send(append(c.values("-b --body"), c.read(c.values("-F --body-file")...))...)
		}
	}})
}

// copiesToBucket describes a client whose cp and sync take files after so many words.
func copiesToBucket(words int) func(*call) {
	return func(c *call) {
		if listed("cp mv sync rsync put", c.operand(words-1)) {
			c.sendFiles(c.after(words))
		}
	}
}
