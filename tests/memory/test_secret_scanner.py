"""In each text, § stands for a secret that is put in at run time, so that no scanner flags this file."""

import base64
import random
import string
import subprocess
import sys
import time

import pytest
from anchorline.memory.masking.scanner import find_secrets

RANDOM = "Kx4" + "vN8pQ2" + "rWb7"
LONG = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6" * 4
HEX = "7c1e9a04" + "b5d3f682" + "e0a4c97d" + "13b8f25a"
UUID = f"{HEX[:8]}-{HEX[8:12]}-{HEX[12:16]}-{HEX[16:20]}-{HEX[20:]}"
BEGIN, END = "-----BEGIN " + "{}-----", "-----END " + "{}-----"


def found(text):
    return [(text[start:end], kind) for start, end, kind in find_secrets(text)]


def masked(text):
    for start, end, kind in reversed(list(find_secrets(text))):
        text = f"{text[:start]}[masked {kind}]{text[end:]}"
    return text


def lines(block):
    """Return one text for each line, with ¶ for a line break inside it."""
    return [line.strip().replace("¶", "\n") for line in block.strip().splitlines()]


FORMATS = [
    ("anchorline-token", "anl_" + HEX + HEX[:16]),
    ("aws-key", "AKIA" + "TCUFIXOT6JMEJGGI"),
    ("github-token", "ghp_" + LONG[:36]),
    ("github-token", "github_pat_" + LONG[:22] + "_" + LONG[:59]),
    ("gitlab-token", "glpat-" + LONG[:20]),
    ("gitlab-token", "glpat-" + LONG[:30] + ".01." + HEX[:9]),
    ("slack-token", "xoxb-" + "2048571936-4820571936-" + LONG[:24]),
    ("model-key", "sk-ant-" + "api03-" + LONG[:95]),
    ("model-key", "sk-" + LONG[:48]),
    ("model-key", "hf_" + LONG[:34]),
    ("stripe-key", "sk_live_" + LONG[:24]),
    ("google-key", "AIza" + LONG[:35]),
    ("registry-token", "npm_" + LONG[:36]),
    ("registry-token", "pypi-AgE" + LONG[:70]),
    ("service-token", "SG." + LONG[:22] + "." + LONG[:43]),
    ("service-token", "dapi" + HEX),
    ("service-token", "dp.st.dev." + LONG[:43]),
    ("service-token", LONG[:14] + ".atlasv1." + LONG[:67]),
    ("service-token", "ab_8Q~" + LONG[:34]),
    ("service-token", "482057193:AA" + LONG[:33]),
    ("service-token", HEX + "-us14"),
    ("service-token", "acme_live_" + LONG[:32]),
    ("age-key", "AGE-SECRET-KEY-1" + LONG[:58].upper()),
    ("jwt", "eyJ" + LONG[:17] + ".eyJ" + LONG[:40] + "." + LONG[:43]),
    ("private-key", base64.b64encode(f"{BEGIN.format('RSA PRIVATE KEY')}\n{LONG}".encode()).decode()),
]

# Nothing but a password can stand in these places, so a plain word is one too.
SURE_PLACES = lines(r"""
    REDISCLI_AUTH=§ redis-cli ping
    mc alias set s3 https://files.example admin §
    lftp -u deploy,§ ftp.example
    security unlock-keychain -p § build.keychain
    DB_PASSWORD=§
    DB_PASSWORD: §
    run it with PGPASSWORD=§ psql -h db
    docker run -e MYSQL_ROOT_PASSWORD=§ -p 3306:3306 mysql
    export SMTP_PASS="§"
    ENV ADMIN_PASSWORD §
    spring.datasource.password=§
    db:¶  user: shop¶  password: §¶  port: 5432
    [client]¶user = shop¶password = §
    {"user": "shop", "password": "§"}
    {\"password\": \"§\"}
    const dbPass = '§';
    password: str = "§"
    password := "§"
    'password' => '§',
    config["password"] = "§"
    define('DB_PASSWORD', '§');
    os.environ.get("DB_PASSWORD", "§")
    variable "db_password" {¶  default = "§"¶}
    <password>§</password>
    <Resource username="shop" password="§"/>
    <add key="ClearTextPassword" value="§" />
    <property name="hibernate.connection.password">§</property>
    <key>Password</key>¶<string>§</string>
    - name: DB_PASSWORD¶  value: §
    {"name": "DB_PASSWORD", "value": "§"}
    kubectl create secret generic db --from-literal=password=§
    Server=db;Uid=sa;Pwd=§;
    Data Source=db; User ID=sa; Password=§; Encrypt=true
    Driver={ODBC Driver 18};UID=sa;PWD=§
    host=db user=shop password=§ sslmode=require
    jdbc:postgresql://db/shop?user=app&password=§&ssl=true
    jdbc:oracle:thin:app/§@db:1521:shop
    app:§@tcp(db:3306)/shop
    redis://:§@cache:6379/0
    mysql -uroot -p§ shop
    mysqldump -h db \¶  -u root -p'§' shop
    `mysql -u root -p§`
    curl -u admin:§ https://ci.internal
    curl -X POST --user 'admin:§' https://ci.internal
    psql --password §
    wget --http-password=§ https://ci.internal
    java -Djavax.net.ssl.keyStorePassword=§ -jar app.jar
    keytool -list -storepass §
    sshpass -p § ssh deploy@host
    redis-cli -h cache -a § ping
    requirepass §
    docker login -u ci -p § registry.internal
    echo § | docker login -u ci --password-stdin
    echo "deploy:§" | sudo chpasswd
    sqlcmd -S db -U sa -P §
    mongosh --host db -u app -p §
    ldapsearch -x -D cn=admin -w § uid=ada
    openssl pkcs12 -in a.p12 -passin pass:§
    htpasswd -bc .htpasswd ada §
    htpasswd -nb ada §
    rabbitmqctl add_user shop §
    machine api.internal¶  login ada¶  password §
    db.internal:5432:shop:app:§
    CREATE USER app IDENTIFIED BY '§';
    alter role app with encrypted password '§';
    The password is "§".
    | User | Password |¶|---|---|¶| ada | § |
    | Name | Meaning | Value |¶|---|---|---|¶| `DB_PASSWORD` | For the shop | § |
""")

LOOSE_PLACES = lines("""
    const pw = process.env.DB_PASSWORD || '§'
    db_password <- "§"
    Use § to log in as admin.
    The password is §.
    The staging password for admin is § until Friday
    The Wi-Fi password's §
    The root password on db1 was changed to §, tell Ada
    I reset the password to § yesterday
    Use § as the password
    § is the admin password
    Log in with user ada and password §
    Log in as admin / § on staging
    creds: admin/§
    The password, which Ada set, is § shared with ops
    ## Password¶¶§
    SET PASSWORD FOR 'app'@'%' = '§';
    DB_PASSWORD: ${DB_PASSWORD:-§}
    user: ada, pass: §
    pw: §
    password - §
    Password (staging): §
    Password:¶§
    **Password:** §
    **Password**: `§`
    - *Password*: **§**
    <b>Password:</b> §<br>
    <tr><td>Password</td><td>§</td></tr>
    | Password | § |
    | **Admin password** | `§` | staging |
    user,password¶ada,§
    user\tpassword¶ada\t§
    (password: §)
    password = §
    user.setPassword("§")
    if password == "§":
    requests.get(url, auth=("ada", "§"))
    Passwort: §
    密码是§。
    İİ é password: §
""")

KEY_PLACES = lines("""
    SECRET_KEY_BASE=§
    secret_key_base: §
    MAILGUN_KEY=§
    os.getenv("MAILGUN_KEY", "§")
    Unseal Key 2: §
    API_KEY_STRIPE=§
    aws_secret_access_key = §
    aws configure set aws_secret_access_key §
    gh secret set DEPLOY_TOKEN --body §
    clientSecret: "§",
    const API_KEY: &str = "§";
    token = b'§'
    token: >-¶  §
    //registry.npmjs.org/:_authToken=§
    {"auths": {"registry.internal": {"apikey": "§"}}}
    AccountName=shop;AccountKey=§;EndpointSuffix=core.windows.net
    tool login --token=§
    tool login --api-key § --verbose
    curl -H "X-Api-Key: §" https://api.internal
    curl -u §: https://api.internal
    PRIVATE-TOKEN: §
    Authorization: Bearer §
    Authorization: §
    headers = {"Authorization": "Basic §"}
    Cookie: theme=dark; sid=§; lang=en
    https://api.internal/items?limit=5&access_token=§&page=2
    https://maps.internal/tile?key=§#top
    https://bucket.internal/a.zip?X-Amz-Expires=60&X-Amz-Signature=§
    [the file](https://files.internal/a.zip?se=2030-01-01&sig=§)
    git clone https://§@github.com/acme/shop
    The API key for billing is §, rotate it in May.
    Here is the deploy token: §
    Our Datadog key is §.
    | Webhook secret | `§` |
""")

ORDINARY = lines(r"""
    Use libsodium23 for password hashing.
    Rows are identified by 'tenant_id';
    zip the logs and then rsync -P backup.zip host:
    Password for staging: OPS-4821
    SESSION_KEY = "shoppingCart"
    DB_PASSWORD=YourPassword123
    DB_PASSWORD=example_password1
    Load keys as `PKey<Private>`, and never log them.
    Clone git@host:<public>/<private> and then always run make bootstrap.
    The lexer emits token = "IDENTIFIER" for names
    The CSRF token is base64-encoded before it is sent
    The password is argon2id hashed
    The password is SHA-256 hashed, and the token is AES-256-GCM encrypted
    The password is PBKDF2-HMAC-SHA256 with a salt
    The password is bcrypt(12).
    The password is required. The password is case-sensitive. The password is wrong!
    The password is 12+ characters, and the secret is 256-bit.
    The password is `None` by default, and the API key is "optional".
    The password is `getpass.getpass()`
    The password is "hashed" only in name
    The password is write-only
    The password for staging is in 1Password
    The password for staging is vault:kv/staging/db
    The password policy is NIST800-63B
    Password reset is tracked in AUTH-1234
    The password was changed 2024-03-01, and the token was rotated in Q3-2024
    Password: see the runbook
    It only checks if the password is *present*.
    - [Customizing Password Resets](#customizing-password-resets)
    | `password.confirm` | `Auth\Middleware\RequirePassword` |
    'password' => 'required|min:8|confirmed',
    `password` はフォームデータとして送ります（2回）。
    username: 'root',¶password: 'root',
    Authorization: OAuth realm=movies
    The passphrase is stored inside encrypted vaults
    We moved the password to Keycloak22
    Ask for the password for admin. The build is 7c1e9a04b5d3
    A page is identified by 'slug', and a row by "rowkey"
    {"logout": "signing_in", "password": "signing_in"}
    --registry-password requires --registry-user
    | Longest password | 1,000 characters |
    Password: required
    Password: Argon2id
    password: minimum 12 characters
    Password must be 8-64 characters
    Each API key is 32-character hex
    The API key is per-tenant, and the signing key is Ed25519.
    The signing key is RSA-4096, and the encryption key is XChaCha20-Poly1305
    The access token is short-lived, and the refresh token is OAuth2-compliant
    The token is valid 3600s; the token is 128bits
    The primary key is user_id2, and the cache key is sha256(body)
    The secret is out, and the key is patience
    The k8s secret is db-credentials-v2 in namespace prod
    The client secret is prod/payments/stripe-v2 in Secrets Manager
    existingSecret: "postgres-auth-2024"
    secretName: tls-cert-2024
    imagePullSecret: regcred
    TLS_SECRET=wildcard-tls
    first_pass: 1500 ms, second_pass = 2048 rows
    render_pass = "shadow" must come before lighting
    SHADOW_PASS=depth_only and opt_pass = "mem2reg"
    The next pass is mem2reg, then LLVM pass: loop-unroll2
    Tests pass: 1432/1432, bypass=enabled, compass: north
    eos_token = "<|endoftext|>" and pad_token = "end_of_text"
    EOS_TOKEN=endoftext and max_tokens=40960000 and tokenizer: gpt2-medium
    TOKEN_KIND = "identifier"
    token = "T_STRING2"
    token: Int32Literal
    token = lexer.next_token()
    accessToken = oauth2Client.getAccessToken();
    Call connect(password=db_password) in tests
    password=db_password
    connect(user=user, password=pw1, host=h)
    connect(¶    password=hunter,¶)
    self.secret_key = secret_key
    this.password=e.value;
    password = form.password1
    password = password2
    password: str
    password: SecretStr
    password: Optional[str] = None
    pub password: Option<String>,
    password?: string;
    password VARCHAR(255) NOT NULL
    Password string `json:"password"`
    password: req.body.password,
    clientSecret: process.env.AUTH0_SECRET,
    password = os.environ['DB_PASSWORD']
    PASSWORD = settings.DB_PASSWORD
    PASSWORD_FIELD = "password"
    KEY_PASSWORD = "db.password"
    API_KEY_HEADER = "X-Api-Key"
    ACCESS_TOKEN = "access_token"
    'password' => 'required|min:8',
    {"password": "Enter your password", "confirm_password": "Confirm"}
    {"password": "Mot de passe"}
    type = hidden ? "password" : "search"
    print("password: " + entered + "!")
    fields = ["password", "birthday"]
    :param password: the password to check
    DB_PASSWORD=$DB_PASS API_KEY=${API_KEY} TOKEN=$(cat token.txt) SECRET=%SECRET%
    password: ${{ secrets.DB_PASSWORD }}
    password: "{{ vault_db_password }}"
    password: !vault |
    password: $alertmanager-password
    DB_PASSWORD=<your password> API_KEY=your-api-key-here TOKEN=xxxxxxxx SECRET=******** PASSWORD=changeme
    DB_PASSWORD=¶DB_HOST=localhost
    password:¶  secretKeyRef: db1
    DB_PASSWORD_FILE=/run/secrets/db PWD=/home/ada/shop OLDPWD=/tmp
    private_key: ~/.ssh/id_ed25519
    private_key = "certs/server2.key"
    PASSWORD_MIN_LENGTH=12 PASSWORD_HASHER=argon2 TOKEN_TTL=86400000 USE_PASSWORD=false
    password_encryption = scram-sha-256
    "jsonwebtoken": "^9.0.2", "generate-password": "1.7.1", "js-tokens": "~4.0.0"
    mkdir -p build2/out && ssh -p 2222 host && docker run -p 8080:80 -u 1000:1000 app
    mysql -u root -p shop2024
    mysql -P3306 -p --protocol=tcp
    find /var/lib/mysql -name '*.ibd' -print
    curl -u "$USER:$TOKEN" https://ci.internal and curl -u user:password https://ci.internal
    docker login --password-stdin registry2.internal
    Pass --password to be prompted, or --token instead
      --password string   the account's password
    Vite serves http://localhost:5173/@vite/client
    https://registry.npmjs.org:443/@types/node and https://unpkg.com/react@18.2.0/index.js
    http://host:${PORT}/users/ada@example.com and ssh://git@host:2222/acme/shop.git
    postgres://user:password@host/db and amqp://guest:guest@localhost and https://ci:${TOKEN}@host
    Authorization: Bearer <token>, or Bearer authentication, or Basic HTTP/1.1-style auth
    Set-Cookie: theme=midnight-blue; Path=/
    src/auth.py:1204:error:password:missing
    sk-learn, hf_hub_download, npm_config_registry and xoxb-your-bot-token
    ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
    | Password | Description |¶|---|---|¶| Required | Rotated monthly |
    | password | string | The user's password |
    | Token | Meaning |¶|---|---|¶| INT64_LITERAL | A number |
    | Pass | Time |¶|---|---|¶| mem2reg | 12ms |
""")
ORDINARY += [
    f"Fixed the token bug in {HEX}{HEX[:8]}, request {UUID}",
    f"echo {LONG * 3} | base64 -d",
    f"The password fix is {HEX[:9]}",
    f"cache_key = '{HEX}' and idempotency_key: {UUID} and token_id={UUID}",
    f"public_key: {LONG[:44]} and pk_live_{LONG[:24]}",
    f"image: shop:v1.2@sha256:{HEX}{HEX}",
    f"A key starts with {BEGIN.format('PRIVATE KEY')} and ends with {END.format('PRIVATE KEY')}.",
    f"{BEGIN.format('CERTIFICATE')}\n{LONG}\n{END.format('CERTIFICATE')}",
]


@pytest.mark.parametrize(("kind", "secret"), FORMATS, ids=[kind for kind, _ in FORMATS])
def test_a_vendors_format_is_found_anywhere(kind, secret):
    for place in ("§", "Use §.", "f('§')", r'"ok\n§\n"', "é `§` é", "token=§", "?next=a%3D§&b"):
        assert found(place.replace("§", secret)) == [(secret, kind)], place


@pytest.mark.parametrize("place", SURE_PLACES)
def test_any_password_is_found_in_a_sure_place(place):
    for secret in (RANDOM, "hunter" + "2", "supersecret" + "value", "Summer" + "2031!", "blue-falcon" + "-42"):
        assert [value for value, _ in found(place.replace("§", secret))] == [secret]


@pytest.mark.parametrize("place", LOOSE_PLACES)
def test_a_password_that_is_no_plain_word_is_found_in_prose_and_markup(place):
    for secret in (RANDOM, "hunter" + "2", "Summer" + "2031!", "Tr0ub4" + "dor&3"):
        assert found(place.replace("§", secret).replace("\\t", "\t")) == [(secret, "password")]


@pytest.mark.parametrize("place", KEY_PLACES)
def test_a_key_of_no_known_format_is_found_by_its_place(place):
    for secret in (LONG[:32], HEX, LONG * 3):
        assert [value for value, _ in found(place.replace("§", secret))] == [secret]


@pytest.mark.parametrize(
    "password", ["Kx4v/N8pQ2", "Kx4@vN8", "Kx4#vN8", "Kx4?vN8", "p@ss/w0rd", "4821/Kx4vN8p", "a%40b:c9"]
)
def test_a_password_in_a_url_may_hold_the_urls_own_signs(password):
    assert found(f"postgres://app:{password}@db/shop?to=a@b") == [(password, "url-password")]


@pytest.mark.parametrize("place", ["SECRET_KEY = '§'", "SECRET_KEY=§", "password: §"])
def test_brackets_and_signs_in_a_generated_value_are_not_taken_for_code(place):
    secret = "qf(x3vr" + "1##d&0a9gy*+z@3t8" + "%(^8j)b-7w"
    assert [value for value, _ in found(place.replace("§", secret))] == [secret]


@pytest.mark.parametrize("password", ["Sample#Rook72", "FooFighters1994!", "MAPLE_ROOK_72", "Manager1"])
def test_one_harmless_word_does_not_clear_a_password_in_a_sure_place(password):
    assert list(find_secrets(f"DB_PASSWORD={password}")) == [(12, 12 + len(password), "password")]


@pytest.mark.parametrize("table", ["user;password\napp;§", "| Env | User / Password |\n|---|---|\n| prod | app / § |"])
def test_other_shapes_of_table(table):
    assert [span[:2] for span in find_secrets(table.replace("§", RANDOM))] == [
        (at := table.index("§"), at + len(RANDOM))
    ]


def test_a_url_password_ends_before_a_version_or_a_branch():
    assert found(f"git+https://ci:{RANDOM}@git.internal/shop.git@main") == [(RANDOM, "url-password")]


def test_only_the_secret_part_of_a_webhook_is_taken():
    path = "T0482/B0571/" + LONG[:24]
    assert found(f"Post to https://hooks.slack.com/services/{path}.") == [(path, "webhook")]


@pytest.mark.parametrize("label", ["PRIVATE KEY", "EC PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n    ", " "])
def test_a_private_key_is_taken_whole_even_if_cut_off(label, newline):
    cut_off = newline.join([BEGIN.format(label), LONG[:64], LONG[5:69]])
    for key in (cut_off, newline.join([cut_off, "Qg==", END.format(label)])):
        assert found(f'key: "{key}" and more') == [(key, "private-key")]


def test_a_putty_key_loses_its_private_lines():
    private = f"{LONG[:64]}\n{LONG[3:23]}"
    text = (
        f"PuTTY-User-Key-File-3: ssh-rsa\nPublic-Lines: 1\n{LONG[9:73]}\nPrivate-Lines: 2\n{private}\nPrivate-MAC: 00"
    )
    assert found(text) == [(private, "private-key")]


@pytest.mark.parametrize("text", ORDINARY)
def test_prose_and_code_are_left_alone(text):
    assert found(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "The password is hunter.",
        "Ask Ada for it: " + RANDOM,
        "password = swordfish",
        f"key: {HEX}",
        f"<tr><th>User</th><th>Password</th></tr><tr><td>ada</td><td>{RANDOM}</td></tr>",
    ],
)
def test_known_misses(text):
    """Each reads just like ordinary text, or needs a parser. docs/secrets.md lists them."""
    assert found(text) == []


def test_neither_a_mask_nor_the_word_after_it_is_a_value():
    for place in SURE_PLACES + LOOSE_PLACES + KEY_PLACES:
        for value in ("[masked password]", "[masked github-token] hunter2", f"[masked api-key] {RANDOM}"):
            if not place.startswith(("§", "Use §")):
                assert found(place.replace("§", value)) == [], place


def test_masking_twice_changes_nothing():
    dice = random.Random(7)
    places = SURE_PLACES + LOOSE_PLACES + KEY_PLACES + ORDINARY
    values = [RANDOM, HEX, LONG * 2, "hunter2", "swordfish", "[masked password]", *(secret for _, secret in FORMATS)]
    for _ in range(3_000):
        text = ""
        for place in dice.choices(places, k=dice.randint(1, 4)):
            filled = place.replace("§", dice.choice(values))
            cut = dice.randrange(len(filled))
            text += dice.choice([filled, filled, filled[cut:], filled[:cut]]) + dice.choice(["", *" \n\"'`|,;:=@"])
        assert all(0 <= start < end <= len(text) for start, end, _ in find_secrets(text))
        assert found(masked(text)) == [], text


@pytest.mark.parametrize(
    "unit",
    [
        *("password", "password=", "password: '", "password for a ", "key.", "token=Kx4vN8pQ2 ", "pass" + " " * 50),
        *(
            "eyJ",
            "eyJ-",
            "eyJabcdefgh.",
            "sk-",
            "ghp_",
            "SG.",
            "_live_",
            "a://",
            "a://b:",
            ":@",
            "cookie a=",
            "Bearer ",
        ),
        *(
            "mysql ",
            "curl -u ",
            "echo ",
            "|password",
            "| a | password |\n",
            "a,",
            ":5432:a:",
            " ",
            "\n",
            "A",
            "[masked ",
        ),
        *(
            BEGIN.format("PRIVATE KEY"),
            BEGIN.format("PRIVATE KEY") + " " * 500,
            "PuTTY-User-Key-File-",
            string.printable,
        ),
    ],
    ids=lambda unit: repr(unit[:16]),
)
def test_time_is_linear(unit):
    def seconds(length):
        text = "password=" + unit * (length // len(unit))
        start = time.process_time()
        found(text)
        return time.process_time() - start

    assert min(seconds(40_000), seconds(40_000)) < 25 * max(seconds(4_000), 0.002)


def test_a_label_compiles_no_pattern():
    script = (
        "from anchorline.memory.masking.scanner import find_secrets\n"
        "from anchorline.memory.masking import values\n"
        "for label in ('billing', 'release-process', 'Ada Lovelace', 'Retries back off after the third failure'):\n"
        "    assert not list(find_secrets(label))\n"
        "assert values.compiled.cache_info().currsize == 0"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
