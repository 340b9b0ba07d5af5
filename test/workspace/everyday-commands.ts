/** The files that each command starts with. */
export const FILES = {
  in: 'Zürich — 東京\nvoilà à Århus\n😀 naïve\n',
  west: 'café\nÉcole\ncafé\n',
  'é.txt': 'crème\n',
  'dossier/東京 1.txt': '東\n',
  'a.csv': 'nom,ville\nZoë,Köln\nRené,東京\n',
  'windows.txt': '\uFEFFnom\r\nZoë\r\n',
  latin: Buffer.from('caf\xe9\n', 'latin1'),
  binary: Buffer.from([0, 0xff, 0xc3, 0xa9, 0x80, 10]),
};

/** One command a line, with `@{` for `${` and `⏎` for a line feed. */
function commands({ raw }: TemplateStringsArray) {
  return raw[0]!
    .replaceAll('@{', '${')
    .trim()
    .split('\n')
    .map((line) => line.replaceAll('⏎', '\n'));
}

export const SAME = commands`
while read -r l; do echo "$l"; done < in > out
while IFS= read -r l; do printf '%s|\n' "$l"; done < in
cat in | while read a b; do echo "$b 東 $a"; done
find . -name 'é*' | while read f; do cat "$f"; done
find . -name 'é*' -print0 | while IFS= read -r -d '' f; do cp "$f" "$f.bak"; done
while IFS=, read -r a b; do echo "$b:@{#a}"; done < a.csv
read -r l < in; echo "@{#l} @{l:1:3} @{l^^}"
read -r l <<< 'é 東'; echo "$l"
read -r l <<< 'é'; echo "$l"
read -ra w < in; echo "@{w[2]}" @{#w[@]}
read < west; echo "$REPLY"
{ read -r h; echo "$h"; cat; } < in
{ read -r h; sort; } < a.csv > out
exec 3< in; read -r -u 3 l; echo "$l"; read -r l <&3; echo "$l"
while read -r l; do echo "$l"; done < <(cat in)
while read -r l; do echo "$l"; done <<< "$(cat in)"
while read -r l; do echo "$l"; done <<E⏎é 東⏎E
while read -r l; do echo "$l"; done < windows.txt > out
f() { read -r l; echo "$l"; }; f < in; cat west | f
mapfile -t l < in; printf '%s\n' "@{l[@]}"
cat in | { readarray l; echo "@{l[1]}"; }
echo "東: $(cat in) $(< west)"
x=$(head -1 west); [ "$x" = café ] && echo same
for f in *.txt dossier/*; do echo "$f"; done; echo ?.txt
for w in $(cat in); do echo "$w"; done
x='Zoë 東京'; echo @{#x} @{x/ë/e} @{x%京} @{x,,}
case é in ?) echo one;; esac; [[ Zoë =~ ^Zo(.)$ ]] && echo @{BASH_REMATCH[1]}
printf '%s\n' é 東 > out; printf 'é\n' >> out
printf '\xc3\xa9\n'; printf '\303\251\n' > out
printf '\u00e9\n'; echo -e '\u00e9'; echo $'\u00e9'
echo -e '\xc3\xa9' > out; echo $'\xc3\xa9'
cat > out <<'E'⏎é 東⏎E
cat > out <<E⏎é⏎E
cat <<< é > out
cat in west > out; cat -n in
cat windows.txt > out; cat latin > l; cat binary > b
cat < binary > out; cat binary | cat > b
{ echo é; cat in; } > out
(cat west; echo 東) | sort > out
echo é >&2
cat in 2>&1 | tee out
cat nö 2> /dev/null || echo nö
cat in | tee -a west > out
head -n 1 in; tail -n 1 in; head -c 3 in
head -n 1 windows.txt > out; tail -n +1 in é.txt
grep ü in; grep -n 東 in a.csv; grep -c é west
grep -i éCOLE west; grep -o 'Z.r' in; cat in | grep -v 東 > out
grep -l crème *.txt; grep -r 東 dossier
grep -f west west; grep Zo windows.txt > out
sed 's/ü/ue/; s/東/é/' in; cat in | sed 's/./X/2' > out
sed -i 's/café/thé/' west
sed -i 's/Zoë/Zoé/' windows.txt
sed 's/Zoë/Zoé/' windows.txt > out
sed 'y/éü/eu/' in west
awk -F, '{ print $2 "→" $1 }' a.csv; cat in | awk '/東/ { print $1 }' > out
awk '{ print > "sortie-é" }' in
awk '{ print }' windows.txt > out
cut -d, -f2 a.csv; cat in | cut -d' ' -f1 > out
sort west; sort -u west > out; sort -r west -o sorted
sort west | uniq -c | sed 's/^ *//'; uniq west
tr -d '\r' < windows.txt > out; tr ' ' '\n' < in
cat in | tr a-z A-Z
wc -c < in; wc -m < in; wc -l < in; wc -w < in
rev in; cat west | rev
tac in; cat west | tac > out
nl west; cat in | nl
paste west in; cat west | paste -sd, -
comm -12 é.txt é.txt; join -t, a.csv a.csv
diff west é.txt | grep -c è; diff -u west é.txt | tail -n +3
cat west | diff - west && echo same
fold -w 80 in; expand in; unexpand in
split -l 1 in part-
base64 in; echo é | base64; base64 in | base64 -d > out
md5sum in é.txt; echo é | sha256sum
gzip -c in | gunzip > out; gzip -c binary > z.gz; zcat z.gz > b; rm z.gz
tar cf t é.txt dossier; tar tf t; mkdir x; tar xf t -C x; rm t
ls; ls dossier | cat
ls é* | xargs cat; find dossier -type f -print0 | xargs -0 cat
cat west | xargs -I {} echo "東{}"; xargs -n 1 echo < in
find . -name 'é*' -exec cat {} \; ; find . -name 'é*' -exec cp {} ü \;
cp é.txt ü.txt; mv dossier 書類; mkdir ö; touch ö/ñ; ln -s ü.txt lien; readlink lien
basename 'dossier/東京 1.txt' .txt; dirname é/ü; cd dossier; cat 東*
stat -c '%n %s' é.txt
export X=é東; printenv X; bash -c 'echo $X'; env | grep ^X=
echo 'echo é 東; read l; echo "$l"' > s.sh; bash s.sh < in; chmod +x s.sh; ./s.sh < in
echo 'echo é 東' | bash; eval 'echo é'
cat in | bash -c 'cat' > out
diff <(cat in) in && cat <(echo é)
while read -r a && read -r b <&3; do echo "東$a$b"; done < west 3< in
mapfile -t -O 1 a < in; echo "東@{a[1]}" @{#a[1]}
IFS=, read -ra p <<< 'é,東'; echo @{#p[0]} @{#p[1]}
eval 'read -r l' < in; echo "東$l"
printf '\xef\xbb\xbfé' > out; sed -i '1s/^\xEF\xBB\xBF//' windows.txt
printf -v x '%s\303\251' a; echo "$x" '\xc3\xa9'; printf '%s \\xc3\\xa9' '\xc3\xa9'
xargs -I{} echo "東{}" < west; xargs -n1 echo < in
`;

/** What docs/coding-agent.md lists as different, but for text that looks garbled already, which would end the whole run. */
export const DIFFERENT = commands`
read -n 2 l < in; echo "$l"
IFS=— read -r a b < in; echo "$b"
printf '%-8s|\n' Zoë
printf '\xff' > out
for f in latin; do cat $f; done > out
echo é >&2; cat in >&2
sort in
od -An -tx1 é.txt
grep -rl crème .
find . -name 'é*' -exec cp {} {}.bak \;
echo 'read l; echo "$l"' > s.sh; . ./s.sh < in
`;
