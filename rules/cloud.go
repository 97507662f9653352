package rules

var (
	cloudDelete = define(Rule{
		ID: "cloud.delete", Level: Dangerous,
		Reason: "destroys something in a cloud, a cluster or a hosted service",
		Safer:  "show the plan or the list first, and leave the deletion to the user",
		commands: []commandPattern{
			{"kubectl|oc delete|drain", "kubectl -n prod delete pod web"},
			{"kubectl|oc replace --force", "kubectl replace --force -f pod.yaml"},
			{"kubectl|oc scale --replicas=0", "kubectl scale deploy/web --replicas 0"},
			{"helm uninstall|delete|del|un", "helm --kube-context prod uninstall api"},
			{"terraform|tofu|terragrunt destroy|force-unlock|taint", "terraform -chdir=infra destroy -auto-approve"},
			{"terraform|tofu|terragrunt apply -destroy|--destroy", "tofu apply -destroy -var-file prod.tfvars"},
			{"terragrunt run-all|run destroy", "terragrunt run --all destroy"},
			{"terraform|tofu|terragrunt state|workspace rm|delete|push", "terraform state rm aws_db_instance.main"},
			{"pulumi|cdk|cdktf|helmfile destroy|down", "pulumi -C infra destroy --yes"},
			{"pulumi stack rm", "pulumi stack rm staging --force"},
			{"serverless|sls|sst remove", "sls remove --stage prod"},
			{"sam|eksctl delete", "eksctl delete cluster --name prod"},
			{"kops delete secret|sshpublickey", "kops delete secret dockerconfig --name k8s.example.com"},
			{"kops delete -y|--yes", "kops delete cluster k8s.example.com --yes"},
			{
				"aws * delete|delete-*|terminate-*|remove-*|deregister-*|purge-*|batch-delete-*|admin-delete-*|schedule-key-deletion|stop-*|revoke-*|detach-*",
				"aws --profile p ec2 terminate-instances --instance-ids i-1",
			},
			{"aws s3 sync --delete", "aws s3 sync site/ s3://site --delete"},
			{"aws s3 rm|rb", "aws s3 rm s3://assets/uploads --recursive"},
			{"gsutil rm|rb", "gsutil -m rm -r gs://assets/uploads"},
			{"gsutil rsync -d", "gsutil -m rsync -r -d site gs://site"},
			{"bq rm", "bq --project_id shop rm -r -f analytics"},
			{"s3cmd del|rm|rb", "s3cmd del --recursive s3://assets/old/"},
			{"mc rm|rb", "mc rm --recursive --force prod/assets"},
			{
				"gcloud|az|doctl|hcloud|linode-cli|oci|openstack|argocd|flux|wrangler !config|alias|context|completion|help ... delete|delete-batch|bulk-delete|destroy|purge|terminate",
				"az group delete -n rg",
			},
			{"doctl|linode-cli ... rm", "doctl compute droplet rm web-1"},
			{"flux|wrangler delete|uninstall", "flux delete kustomization apps --silent"},
			{"gcloud ... storage rm", "gcloud storage rm -r gs://assets"},
			{"gcloud ... compute instances stop|reset", "gcloud compute instances stop web-1 --zone europe-west1-b"},
			{"az vm stop|deallocate", "az vm deallocate -g rg -n web"},
			{"rclone purge|delete|deletefile|sync", "rclone --config rclone.conf purge backup:photos"},
			{"heroku *:destroy|destroy|pg:reset", "heroku pg:reset DATABASE_URL -a shop --confirm shop"},
			{"fly|flyctl ... destroy", "fly apps destroy shop -y"},
			{"fly|flyctl apps|volumes|volume|vol|machine|machines delete|remove|rm", "fly volumes delete vol_123"},
			{"vercel remove|rm", "vercel rm shop --yes"},
			{"vercel project|projects|domains|dns|env|alias remove|rm", "vercel env rm DATABASE_URL production"},
			{"netlify sites:delete", "netlify sites:delete --force 1a2b"},
			{"railway down|delete", "railway down -y"},
			{"firebase *:delete|*:remove|*:destroy|hosting:disable", "firebase --project shop firestore:delete --all-collections"},
			{"supabase projects|functions|branches delete", "supabase projects delete abcdefgh"},
			{"vault ... delete|destroy", "vault kv delete -mount=secret shop/db"},
			{"doppler|infisical secrets delete", "doppler secrets delete STRIPE_KEY -c prd"},
			{"vault secrets|auth disable", "vault secrets disable kv/"},
			{"gh|glab repo|secret|variable|issue|gist delete|remove|archive", "gh repo delete a/b"},
			{"gh|glab api -X=DELETE|--method=DELETE", "gh api -X DELETE repos/a/b/git/refs/heads/old"},
			{"nomad stop", "nomad stop -purge web"},
			{"nomad job|alloc|var stop|purge", "nomad job stop web"},
			{"kamal remove", "kamal remove -d production"},
			{"turso|pscale|neonctl ... destroy|delete", "turso db destroy shop --yes"},
			{"stripe ... delete|cancel --live", "stripe subscriptions cancel sub_123 --live"},
		},
		NoMatch: []string{"kubectl delete pod web --dry-run=client", "terraform plan -destroy", "aws ec2 describe-instances", "kubectl auth can-i delete pods"},
	})
	_ = define(Rule{
		ID: "cloud.change", Level: Warning,
		Reason: "changes live infrastructure, or deploys to it",
		Safer:  "show the plan or the diff first",
		commands: []commandPattern{
			{"terraform|tofu|terragrunt apply", "terraform apply -auto-approve"},
			{"terragrunt run-all|run apply", "terragrunt run-all apply"},
			{"pulumi up|update", "pulumi up --stack prod --yes"},
			{"cdk|cdktf|sam|serverless|sls|sst|fly|flyctl|firebase|wrangler deploy", "npx cdk --profile prod deploy --all"},
			{"wrangler pages|versions deploy", "wrangler pages deploy dist"},
			{"kubectl|oc apply|replace|patch|scale|edit|cordon|taint|set", "kubectl apply -f k8s/"},
			{"kubectl|oc rollout restart|undo", "kubectl rollout restart deploy/web"},
			{"helm install|upgrade|rollback", "helm upgrade --install api ./chart -f prod.yaml"},
			{"helmfile apply|sync", "helmfile -e prod apply"},
			{"vercel --prod|--target=production", "vercel --prod"},
			{"netlify deploy -p|--prod|--prod-if-unlocked", "netlify deploy --prod --dir dist"},
			{"railway up", "railway up --detach"},
			{"gcloud !deploy|help ... deploy|add-iam-policy-binding|remove-iam-policy-binding|set-iam-policy", "gcloud run deploy api --source ."},
			{"gcloud deploy ... apply|promote|approve|advance|rollback|redeploy", "gcloud deploy releases promote --release r1 --delivery-pipeline shop"},
			{"aws iam create-*|attach-*|put-*|update-*|add-*", "aws iam create-access-key --user-name ci"},
			{
				"aws * run-instances|deploy|create-stack|execute-change-set|authorize-*|put-bucket-*",
				"aws cloudformation deploy --template-file t.yaml --stack-name shop",
			},
			{
				"aws * modify-*|change-*|update-*|reboot-*|restore-*|set-*|disable-*!update-kubeconfig",
				"aws rds modify-db-instance --db-instance-identifier shop --apply-immediately",
			},
			{"aws s3 --acl=public-*", "aws s3 cp report.pdf s3://docs/ --acl public-read"},
			{"aws lambda invoke", "aws lambda invoke --function-name migrate out.json"},
			{
				"gcloud|az !config|components|extension|bicep|alias|help ... create|patch|update|resize|restart",
				"az role assignment create --assignee ci --role Owner",
			},
			{"gh repo edit --visibility", "gh repo edit --visibility public"},
			{"gh pr merge --admin", "gh pr merge 12 --squash --admin"},
			{"gh secret set", "gh secret set DEPLOY_ENV --body prod"},
			{"gh workflow run *deploy*|*release*|*publish*", "gh workflow run deploy.yml --ref main"},
			{"ansible-playbook * !--syntax-check|--list-tasks|--list-hosts|--list-tags", "ansible-playbook -i hosts site.yml"},
			{"ansible -a|--args", "ansible web -i hosts -m shell -a 'systemctl restart app'"},
			{"cap|kamal|dep ... deploy|redeploy|rollback|deploy:rollback", "cap production deploy"},
			{"nomad run", "nomad run web.nomad.hcl"},
			{"nomad job run", "nomad job run web.nomad.hcl"},
			{"stripe ... create|update|post --live", "stripe refunds create --charge ch_123 --live"},
			{"npm|pnpm|yarn|bun|make|just ... deploy-prod*|deploy:prod*|deploy_prod*", "npm run deploy:prod"},
			{"kubectl|oc create clusterrolebinding|rolebinding", "kubectl create clusterrolebinding ci --clusterrole cluster-admin --user ci"},
			{"fly|flyctl secrets|scale set|unset|import|count", "fly -a shop scale count 3"},
			{"heroku run|config:set|config:unset|ps:scale", "heroku config:set DEBUG=1 -a shop"},
			{"supabase db push !--local", "supabase db push --linked"},
			{"wrangler d1 execute --remote", "wrangler d1 execute shop --remote --file schema.sql"},
			{"wrangler d1 migrations apply --remote", "wrangler d1 migrations apply shop --remote"},
		},
		NoMatch: []string{"kubectl diff -f k8s/", "helm template .", "kubectl rollout status deploy/web", "gh pr create --fill"},
	})
)

// ghSubcommandOptions lists the options that take a value, for each subcommand of gh.
var ghSubcommandOptions = map[string]string{
	"api":     "-X -f -F -H -p -q -t --method --field --raw-field --header --hostname --input --jq --template",
	"auth":    "-h -u --hostname --user",
	"config":  "-h --host",
	"gist":    "-d -f --desc --filename",
	"release": "-R -n -t -F --repo --notes --notes-file --title --target --tag",
}

func init() {
	describe("kubectl oc", program{
		valued: "-n -o -l -c -s -f -k -p -v -e --namespace --context --kubeconfig --cluster --user --as --as-group --token --output " +
			"--template --selector --field-selector --pod-selector --field-manager --container --replicas --server --filename " +
			"--kustomize --patch --type --grace-period --timeout --request-timeout --cache-dir --subresource --from-literal --from-file",
		effect: func(c *call) {
			c.printsSetupFor("completion")
			if c.operand(0) == "exec" && c.dashes >= 0 {
				c.runInside(containerHarm, c.after(c.dashes))
			}
		},
	})
	describe("helm", program{
		valued: "-n -f -o -l --namespace --kube-context --kubeconfig --values --set --set-string --set-file --set-json --version " +
			"--description --timeout --repo --username --password --labels --output --name-template --post-renderer --post-renderer-args",
	})
	describe("minikube", program{valued: "-p", effect: func(c *call) { c.printsSetupFor("docker-env") }})
	describe("terraform tofu terragrunt", program{valued: "-var -var-file -target -state -backup -replace", oneDash: true})
	describe("vercel", program{valued: "-t -S -e -b -m -A --token --scope --target --env --build-env --meta --cwd"})
	describe("ansible ansible-playbook", program{
		valued: "-i -a -m -e -l -t -u -c -f -M -T --inventory --args --module-name --extra-vars --limit --tags --skip-tags --user",
	})
	describe("aws", program{
		valued: "--profile --region --endpoint-url --endpoint --output --query --exclude --include --acl --ca-bundle",
		effect: aws,
	})
	describe("gcloud", program{valued: "--project --zone --region --format --filter --account --configuration", effect: copiesToBucket(2)})
	describe("gsutil", program{valued: "-o -h -u -i -x -y", effect: copiesToBucket(1)})
	describe("s3cmd", program{valued: "-c --config --exclude --include", effect: copiesToBucket(1)})
	describe("glab", program{valued: "-X -R --method --repo"})
	describe("gh", program{valued: "-R -b -t -q -F --repo --body --body-file --title --subject --description --jq", effect: gh})
}

func gh(c *call) {
	switch {
	case c.operand(0) == "gist" && c.operand(1) == "create":
		c.send(c.input(c.after(2)))
	case c.operand(0) == "release" && listed("create upload", c.operand(1)):
		c.send(c.read(c.after(3)...))
	case listed("issue pr", c.operand(0)):
		c.send(append(c.values("-b --body"), c.read(c.values("-F --body-file")...))...)
	}
}

func aws(c *call) {
	copiesToBucket(2)(c)
	if c.rehearses() {
		return
	}
	// These are made to be handed to another program, and matter only if they are shown.
	if listed("get-login-password get-authorization-token get-token generate-db-auth-token", c.operand(1)) {
		c.out.Marks |= secretVar
	}
	if c.operand(1) == "sync" && c.has("--delete") && len(c.operands) == 4 && !isRemote(c.operands[3]) {
		c.remove(c.operands[3], true)
	}
}

// callsEmulator reports whether the call goes to a stand-in for AWS on this machine.
func (c *call) callsEmulator() bool {
	if c.name != "aws" || c.operand(0) == "configure" { // which calls no service
		return false
	}
	endpoint, _ := c.option("--endpoint-url --endpoint")
	host := hostOf(endpoint.Text)
	return isLocal(host) || host == "localhost.localstack.cloud"
}

// copiesToBucket describes a client whose cp and sync take files after so many words.
func copiesToBucket(words int) func(*call) {
	return func(c *call) {
		if listed("cp mv sync rsync put", c.operand(words-1)) {
			c.sendFiles(c.after(words))
		}
	}
}
