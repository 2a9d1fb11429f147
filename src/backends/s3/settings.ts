export interface Role {
  readonly role_arn?: string;
  readonly session_name?: string;
  readonly duration?: string;
  readonly external_id?: string;
  readonly policy?: string;
  readonly policy_arns?: readonly string[];
  readonly source_identity?: string;
  readonly tags?: Readonly<Record<string, string>>;
  readonly transitive_tag_keys?: readonly string[];
  readonly web_identity_token?: string;
  readonly web_identity_token_file?: string;
}

/** The settings of the s3 backend that decide where requests go and how they are signed. */
export interface S3Settings extends Pick<Role, 'role_arn' | 'session_name' | 'external_id'> {
  readonly bucket: string;
  readonly key: string;
  readonly workspace_key_prefix?: string;
  readonly region?: string;
  readonly access_key?: string;
  readonly secret_key?: string;
  readonly token?: string;
  readonly profile?: string;
  readonly shared_credentials_file?: string;
  readonly shared_credentials_files?: readonly string[];
  readonly shared_config_files?: readonly string[];
  readonly assume_role?: Role | readonly Role[];
  readonly assume_role_duration_seconds?: number | string;
  readonly assume_role_policy?: string;
  readonly assume_role_policy_arns?: Role['policy_arns'];
  readonly assume_role_tags?: Role['tags'];
  readonly assume_role_transitive_tag_keys?: Role['transitive_tag_keys'];
  readonly assume_role_with_web_identity?: Role;
  readonly ec2_metadata_service_endpoint?: string;
  readonly ec2_metadata_service_endpoint_mode?: string;
  readonly skip_metadata_api_check?: Switch;
  readonly endpoint?: string;
  readonly sts_endpoint?: string;
  readonly sts_region?: string;
  readonly endpoints?: { readonly s3?: string; readonly sts?: string; readonly sso?: string };
  readonly use_path_style?: Switch;
  readonly force_path_style?: Switch;
  readonly use_fips_endpoint?: Switch;
  readonly use_dualstack_endpoint?: Switch;
  readonly http_proxy?: string;
  readonly https_proxy?: string;
  readonly no_proxy?: string;
  readonly custom_ca_bundle?: string;
  readonly insecure?: Switch;
  readonly max_retries?: number | string;
  readonly encrypt?: Switch;
  readonly kms_key_id?: string;
  readonly sse_customer_key?: string;
  readonly acl?: string;
}

type Switch = boolean | string;
